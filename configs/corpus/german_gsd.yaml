name: german_gsd
language: de
