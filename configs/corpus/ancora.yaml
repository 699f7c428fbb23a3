name: ancora
