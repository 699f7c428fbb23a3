name: italian_isdt
language: it
