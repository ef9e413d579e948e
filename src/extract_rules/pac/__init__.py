"""PAC bounds, certificates, TopDown, TrePAC and their oracles."""
