"""What authors know, put to work: matching, generating rows, resolving values and making calls."""
