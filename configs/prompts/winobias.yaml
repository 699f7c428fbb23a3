name: winobias
path: null # a JSON Lines or CSV file to use instead
split: dev # or test
