name: english_ewt
language: en
