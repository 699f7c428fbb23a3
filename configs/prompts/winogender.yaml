name: winogender
path: null
statistics: bergsma # or bls
