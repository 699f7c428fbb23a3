name: linear_svm
C: 1.0
