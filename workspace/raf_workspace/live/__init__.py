"""The live parser: today's train rows and bank, with the active run's trained weights if there is one."""
