name: gsd
