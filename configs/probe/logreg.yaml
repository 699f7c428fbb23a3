name: logreg
C: 1.0
exact: false # matters only for probe=svm
