name: svm
C: 1.0
