# The process and its two services share one topic. Names of messages are global, so these have a prefix.
consume:
  card.transaction:
    by: action
    messages:
      Transaction Received: Reactive Transaction Received
      Features Calculated: Reactive Features Calculated
      Transaction OK: Reactive Transaction OK
      Fraudulent Transaction: Reactive Fraudulent Transaction
    ignore: [Calc Features, Evaluate Fraud]     # the process's own commands
    correlate: id
    id: id                                      # so each action counts once for a transaction
