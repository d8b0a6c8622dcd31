"""Find or install CmdStan, compile the programs and run them."""
