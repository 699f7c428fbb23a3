name: svm
C: 1.0
exact: false # true keeps the exact solver past 8,000 training examples, however long it takes
