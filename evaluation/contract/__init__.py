"""`check`: holds any game to the contract, over random games."""
