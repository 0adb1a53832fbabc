"""Steps of work, the executor and store behind them, and the runner that plans them."""
