name: linear_svm
C: 1.0
exact: false # matters only for probe=svm
