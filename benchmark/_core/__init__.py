"""The vocabulary: specs, contracts, stored records and the registry. Imports no torch."""
