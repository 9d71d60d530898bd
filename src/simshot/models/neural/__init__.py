"""Neural networks: pretrained and fine-tuned (FSL-LSTM), or trained from scratch."""
