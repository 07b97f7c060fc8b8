# What the card fraud solution logs, and what its model is told about each transaction.
events:
  CardTransaction:
    fields: {card: string, terminal: string, amount: number}
  FraudLabel:                               # its own time is when the truth became known
    labels: CardTransaction
    fields:
      {transaction: string, card: string, terminal: string, amount: optional number, tx_time: date and time, fraud: boolean}
    identity: [transaction]                 # so a second label for a transaction corrects the first
  CustomerAsked:                            # for whatever reaches your customers
    fields: {card: string, reminder: boolean}
  CardBlocked:
    fields: {card: string, fraud_total: number}

windows:
  card_1d:      {of: CardTransaction, by: card, last: P1D}
  card_7d:      {of: CardTransaction, by: card, last: P7D}
  card_30d:     {of: CardTransaction, by: card, last: P30D}
  card_before:  {of: CardTransaction, by: card, last: P7D, lag: PT1S}
  card_earlier: {of: CardTransaction, by: card, last: P23D, lag: P7D}
  card_labels:  {of: FraudLabel, by: card, last: P14D}
  # A chargeback takes about a week, so a terminal's rate of fraud is taken over transactions older than that.
  terminal_1d:  {of: CardTransaction, by: terminal, last: P1D, lag: P7D}
  terminal_7d:  {of: CardTransaction, by: terminal, last: P7D, lag: P7D}
  terminal_30d: {of: CardTransaction, by: terminal, last: P30D, lag: P7D}
  labels:       {of: FraudLabel, by: terminal, last: P37D}

features:
  card_features:
    of: CardTransaction
    let:
      frauds: labels[fraud and tx_time <= now - @"P7D"]
      clean: count(frauds) = 0              # as most terminals are, which spares the filters below
      cleared: max(labels[not(fraud)].time)
      run: labels[fraud and (cleared = null or time > cleared)]
      running: count(run) > 0
    values:
      amount:
        label: Amount
        value: event.amount
      weekend:
        label: At the weekend
        value: now.weekday >= 6
      night:
        label: At night
        value: now.hour <= 6
      count_1d:
        label: Card's transactions in a day
        value: count(card_1d)
      count_7d:
        label: Card's transactions in 7 days
        value: count(card_7d)
      count_30d:
        label: Card's transactions in 30 days
        value: count(card_30d)
      mean_1d:
        label: Card's average amount over a day
        value: mean(card_1d.amount)
      mean_7d:
        label: Card's average amount over 7 days
        value: mean(card_7d.amount)
      mean_30d:
        label: Card's average amount over 30 days
        value: mean(card_30d.amount)
      terminal_count_1d:
        label: Terminal's transactions in a day, a week ago
        value: count(terminal_1d)
      terminal_count_7d:
        label: Terminal's transactions in 7 days, up to a week ago
        value: count(terminal_7d)
      terminal_count_30d:
        label: Terminal's transactions in 30 days, up to a week ago
        value: count(terminal_30d)
      terminal_risk_1d:
        label: Terminal's share of fraud over a day, a week ago
        value: if clean then 0 else count(frauds[tx_time > now - @"P8D"]) / max([1, terminal_count_1d])
      terminal_risk_7d:
        label: Terminal's share of fraud over 7 days, up to a week ago
        value: if clean then 0 else count(frauds[tx_time > now - @"P14D"]) / max([1, terminal_count_7d])
      terminal_risk_30d:
        label: Terminal's share of fraud over 30 days, up to a week ago
        value: if clean then 0 else count(frauds[tx_time > now - @"P37D"]) / max([1, terminal_count_30d])
      times_usual:                          # null for a card's first transaction
        label: Amount, as a multiple of the card's usual
        value: amount * (count_30d - 1) / (mean_30d * count_30d - amount)
      earlier_mean:                         # leaves out the last week, which a thief may have shaped
        label: Card's average amount in the weeks before this one
        value: mean(card_earlier.amount)
      times_earlier:
        label: Amount, as a multiple of the weeks before
        value: amount / earlier_mean
      week_times_usual:
        label: Card's average this week, as a multiple of the weeks before
        value: mean_7d / earlier_mean
      peak_times_earlier:
        label: Card's largest other amount this week, as a multiple of the weeks before
        value: max(card_before.amount) / earlier_mean
      card_frauds:
        label: Card's frauds confirmed in 14 days
        value: count(card_labels[fraud])
      terminal_fraud_run:
        label: Terminal's latest confirmed frauds in a row
        value: count(run)
      run_days:                             # a tampered terminal is found in the end
        label: Days since the terminal's frauds in a row began
        value: if running then (now - run[1].tx_time) / @"P1D" else null
      cleared_days:
        label: Days since a transaction at that terminal was last cleared
        value: if running then (now - cleared) / @"P1D" else null
      run_amount:                           # a large one points at the card, not at the terminal
        label: Amount of the terminal's latest confirmed fraud
        value: if running then run[-1].amount else null

training:                                   # for `casewright train card_fraud` and the Train button
  card_fraud_model:
    features: card_features
    # Frauds are few and sit in the tails, hence shallow trees, small steps and fine bins.
    parameters: {ntrees: 150, max_depth: 4, learn_rate: 0.08, min_rows: 5, sample_rate: 1.0, col_sample_rate: 0.5,
                 min_split_improvement: 0, max_abs_leafnode_pred: 2, nbins: 256, nbins_top_level: 4096}
    rising: [amount]
    ignore: [weekend, night, count_1d, count_7d, mean_1d, mean_7d, mean_30d, terminal_count_1d, terminal_count_7d,
             terminal_count_30d, terminal_risk_1d, terminal_risk_7d, terminal_risk_30d]

consume:                                    # where KAFKA_BOOTSTRAP_SERVERS is set
  card.payment: {event: CardTransaction}

publish:
  CardTransaction: {message: Transaction Received}
