name: portuguese_bosque
language: pt
