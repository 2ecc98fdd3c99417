"""Taking a policy elsewhere: its network as ONNX, and its play as a Minari data set."""
