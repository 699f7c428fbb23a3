name: logreg
C: 1.0
