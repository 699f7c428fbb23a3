name: openai-community/gpt2-xl
