name: greater_than
path: null # a JSON Lines or CSV file to use instead
join: null # what stands between a prompt and a candidate; by default a space, where one would be written
