data:
  LOG_LEVEL: debug
