name: winogender
path: null
statistics: bergsma # or bls
join: null # what stands between a prompt and a candidate; by default a space, where one would be written
