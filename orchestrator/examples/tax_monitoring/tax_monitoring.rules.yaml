# Monitors and reasoning steps on a tax administration's documents. Every threshold and rate here is invented.
parameters:
  watched_trade: {value: carpenter, label: Trade that is watched}
  watched_city: {value: Oslo, label: City that is watched}
  low_share:
    value: 0.75
    label: Low revenue
    description: At most this share of the others' average. Invented.
  peers_min:
    value: 5
    label: Others to compare with
    description: With fewer, the average says too little. Invented.
  wage_share:
    value: 1.2
    label: High wages
    description: More than this many times the turnover in the month's VAT return. Invented.
  gaps_min:
    value: 3
    label: Months with high wages
    description: This many findings within a year are a pattern. Invented.

# A later event with the same identity is the document's next version.
events:
  Party:
    fields: {party: string, trade: string, city: string}
  RevenueReport:
    fields: {party: string, month: date, revenue: number}
    identity: [party, month]
  RevenueConfirmation:
    description: The party's word that its low revenue is right.
    fields: {party: string, month: date, explanation: optional string}
  PayrollReport:
    fields: {party: string, month: date, wages: number}
    identity: [party, month]
  VatReturn:
    fields: {party: string, month: date, turnover: number}
    identity: [party, month]
  IncomeStatement:
    description: What one employer paid a person in a year.
    fields: {party: string, employer: string, year: number, wages: number, withheld: number}
    identity: [party, employer, year]
  TaxReturn:
    fields: {party: string, year: number, wages: number, deductions: number}
    identity: [party, year]

# A party sees no finding but those that are opened to it here.
documents:
  Party: {parties_may: read}
  RevenueConfirmation: {parties_may: read}
  IncomeStatement: {reported_by: employer}
  Assessment: {parties_may: read}

windows:
  registry: {of: Party, by: party, last: 1}
  peers: {of: SegmentRevenue, by: [trade, city, month], last: P3660D}
  comparisons: {of: RevenueComparison, by: party, last: P3660D}
  questions: {of: LowRevenueThreeMonths, by: party, last: P80D}
  payroll: {of: PayrollReport, by: [party, month], last: 1}
  vat: {of: VatReturn, by: [party, month], last: 1}
  gaps: {of: PayrollAboveTurnover, by: party, last: P365D}
  statements: {of: IncomeStatement, by: [party, year], last: P3660D}
  returns: {of: TaxReturn, by: [party, year], last: 1}

rules:
  SegmentRevenue:
    description: The monitor. It picks out the reports of one trade in one city.
    each: RevenueReport
    identity: [party, month]
    when: registry[-1].trade = watched_trade and registry[-1].city = watched_city
    emit:
      party: event.party
      month: event.month
      revenue: event.revenue
      trade: registry[-1].trade
      city: registry[-1].city

  RevenueComparison:
    description: The reasoning step. It waits for the filing deadline, and compares a later correction at once.
    each: SegmentRevenue
    at: event.month + @"P1M" + @"P20D"
    identity: [party, month]
    let: {others: "peers[party != event.party].revenue"}
    emit:
      party: event.party
      month: event.month
      average: mean(others)
      low: count(others) >= peers_min and event.revenue <= low_share * mean(others)

  LowRevenueThreeMonths:
    each: RevenueComparison
    when: >
      event.low and (some m in [event.month, event.month + @"P1M", event.month + @"P2M"] satisfies
      count(comparisons[low and month > m - @"P3M" and month <= m]) = 3)
    once: {by: party, per: P80D}
    emit: {party: event.party, month: event.month}
    because: Revenue was far under the local average for the third month running.

  LowRevenueLifted:
    description: A correction has broken the run of low months, so a question that is still open is taken back.
    each: RevenueComparison
    when: >
      count(questions) > 0 and not(event.low) and
      (every m in [questions[-1].month, questions[-1].month + @"P1M", questions[-1].month + @"P2M"] satisfies
      count(comparisons[low and month > m - @"P3M" and month <= m]) < 3)
    once: {by: party, per: P80D}
    emit: {party: event.party, month: event.month}

  PayrollAboveTurnover:
    each: [PayrollReport, VatReturn]
    identity: [party, month]
    when: payroll[-1].wages > wage_share * vat[-1].turnover
    withdraw: true
    emit:
      party: event.party
      month: event.month
      wages: payroll[-1].wages
      turnover: vat[-1].turnover
      sources: "{wages: payroll[-1], turnover: vat[-1]}"
    because: Wages of {payroll[-1].wages} were paid from a turnover of {vat[-1].turnover}.

  RepeatedPayrollGap:
    each: PayrollAboveTurnover
    identity: party
    when: count(gaps) >= gaps_min
    withdraw: true
    emit: {party: event.party, findings: count(gaps), sources: "{findings: gaps}"}
    because: Wages were too high for the turnover in {count(gaps)} months.

  # One row and one decision for each year. A correction gets those of its own year, whenever it is sent.
  Assessment:
    - year: 2024
      each: [TaxReturn, IncomeStatement]
      identity: [party, year]
      let:
        result: 'if count(returns) = 0 then null else decide("assessment_2024", {filed: returns[-1], statements: statements})'
      when: count(returns) > 0
      emit: &assessed
        party: event.party
        year: event.year
        wages: result.wages
        deductions: result.deductions
        tax: result.tax
        withheld: result.withheld
        balance: result.tax - result.withheld
        anomalies: result.anomalies
        sources: >
          {wages: if count(statements) > 0 then statements else returns, withheld: statements, deductions: returns}
    - year: 2025
      each: [TaxReturn, IncomeStatement]
      let:
        result: 'if count(returns) = 0 then null else decide("assessment_2025", {filed: returns[-1], statements: statements})'
      when: count(returns) > 0
      emit: *assessed

publish:
  LowRevenueThreeMonths: {message: ask_party_to_confirm, correlate: party}
  LowRevenueLifted: {message: low_revenue_lifted, correlate: party}
