name: professions
path: null
edit: ratings # or preference, man, woman, person
