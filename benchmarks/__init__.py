"""Speed, memory, accuracy and fault runs. `./run benchmark NAME` runs one and writes results/NAME.json."""
