nlu:
  url: a server of your own
