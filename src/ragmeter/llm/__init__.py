"""Language models behind one interface: `client.Provider`, and one file per API."""
