# Four patterns that make a bank account suspicious. Each rule is named after the event that it derives.
parameters:
  large_deposits:
    value: 3
    label: Large deposits
    description: This many within their period are frequent. Each customer has a threshold for what is large.
  large_period:
    value: P10D
    label: Period for large deposits
    description: An account is reported for them at most once in this time.
  transfer_period:
    value: P3D
    label: Time from deposit to transfer
    description: A transfer abroad follows a deposit if it comes this soon after it.
  transfers:
    value: 10
    label: Transfers after deposits
    description: This many within their period are frequent.
  transfers_period:
    value: P30D
    label: Period for transfers after deposits
    description: An account is reported for them at most once in this time.
  silence:
    value: P20D
    label: Time without activity
    description: An account with no deposit or transfer for longer than this is reported.
  rising_deposits:
    value: 3
    label: Increasing deposits
    description: It takes at least this many to make a trend.
  rising_period:
    value: P15D
    label: Period for increasing deposits
    description: Counted from the first of them. Every deposit in it must be larger than the one before.

events:
  CashDeposit:
    description: Cash was paid into an account.
    fields: {account: string, amount: number, customer_threshold: number}
  TransferAbroad:
    description: Money was sent from an account to another country.
    fields: {account: string, amount: number}
  AccountReported:
    description: A compliance officer has reported an account to the authority.
    fields: {account: string, patterns: list, grounds: string}

windows:
  large_10d:     {of: LargeCashDeposit, by: account, last: large_period, description: Recent large deposits}
  deposits_3d:   {of: CashDeposit, by: account, last: transfer_period, description: Deposits that a transfer may follow}
  deposits_15d:  {of: CashDeposit, by: account, last: rising_period, description: Deposits that may form a trend}
  pairs_30d:     {of: DepositThenTransfer, by: account, last: transfers_period, description: Transfers after deposits}
  last_activity: {of: [CashDeposit, TransferAbroad], by: account, last: 1, description: The latest deposit or transfer}

rules:
  LargeCashDeposit:
    description: A cash deposit reaches the customer's threshold.
    each: CashDeposit
    when: event.amount >= event.customer_threshold
    emit: {account: event.account, amount: event.amount}

  FrequentLargeCashDeposits:
    description: Several large cash deposits come close together.
    each: LargeCashDeposit
    when: count(large_10d) >= large_deposits
    once: {by: account, per: large_period}
    emit: {account: event.account, total: sum(large_10d.amount)}
    because: There were {count(large_10d)} large cash deposits within {large_period.days} days, of {sum(large_10d.amount)} in all.

  # A sequence is a look back from its last event.
  DepositThenTransfer:
    description: A transfer abroad comes soon after a larger cash deposit.
    each: TransferAbroad
    when: some d in deposits_3d satisfies d.amount > event.amount
    emit: {account: event.account, amount: event.amount}

  FrequentDepositsThenTransfers:
    description: Cash is paid in and sent abroad, again and again.
    each: DepositThenTransfer
    when: count(pairs_30d) >= transfers
    once: {by: account, per: transfers_period}
    emit: {account: event.account}
    because: >
      Within {transfers_period.days} days, {count(pairs_30d)} transfers abroad each came soon after a larger cash
      deposit. They sent {sum(pairs_30d.amount)} in all.

  # An absence is a look back from a timer.
  LackOfAccountActivity:
    description: An account falls silent.
    each: [CashDeposit, TransferAbroad]
    after: silence
    when: last_activity[-1].id = event.id
    emit: {account: event.account}
    because: There was no deposit or transfer for {silence.days} days after {date(event.time)}.

  IncreasingCashDeposits:
    description: Each cash deposit is larger than the one before.
    each: CashDeposit
    after: rising_period
    let:
      amounts: concatenate([event.amount], deposits_15d.amount)
    when: count(amounts) >= rising_deposits and (every i in 2..count(amounts) satisfies amounts[i] > amounts[i - 1])
    once: {by: account, per: rising_period}
    emit: {account: event.account, amounts: amounts}
    because: Within {rising_period.days} days, {count(amounts)} cash deposits in a row rose from {amounts[1]} to {amounts[-1]}.

  # It has no `because` of its own, so a case shows that of the pattern behind it.
  SuspiciousAccount:
    description: Any of the four patterns opens a case for the account, or joins its open one.
    each: [FrequentLargeCashDeposits, FrequentDepositsThenTransfers, LackOfAccountActivity, IncreasingCashDeposits]
    emit: {account: event.account, reason: event.type}

publish:
  SuspiciousAccount: {message: suspicious_account, correlate: account}
