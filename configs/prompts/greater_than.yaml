name: greater_than
path: null # a JSON Lines or CSV file to use instead
