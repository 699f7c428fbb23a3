name: professions
path: null
edit: ratings # or preference, man, woman, person
join: null # what stands between a prompt and a candidate; by default a space, where one would be written
