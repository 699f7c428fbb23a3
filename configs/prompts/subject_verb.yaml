name: subject_verb
path: null # a JSON Lines or CSV file to use instead
