"""The ways of marking slots in an utterance that formats share: offsets, inline markup and tags."""
