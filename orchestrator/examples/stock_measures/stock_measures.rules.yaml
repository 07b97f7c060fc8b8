# Stock ticks, summarised for every combination of their tags. The feed reader `stock_ticks` makes them of raw quotes.
parameters:
  sharp: {value: 0.05, label: A sharp move, description: The share by which a price must have moved since the day began.}

events:
  StockTick:
    fields: {tags: list, price: number, volume: number, locations: optional list, symbol: optional string}

windows:
  measures:
    of: StockTick
    by_each: 'combinations(tags, {ACME: "AcmeSoftware", AAPL: "Apple"})'
    bucket: PT1M
    signals: [price, volume]
    description: Prices and volumes of all ticks with these tags
  today: {of: measures, for: symbol, bucket: day, this: day, description: The stock's trading today}
  past_year: {of: measures, for: symbol, bucket: day, last: 365 days, lag: 1 day, description: Its year before today}
  technology: {of: measures, for: '"Technology"', bucket: day, this: day, description: The technology sector today}

formulas:
  change: {value: today.price.last / today.price.first - 1, description: From the first price to the last}
  against_technology:
    value: today.volume.mean / technology.volume.mean
    description: The size of a trade, as a multiple of one in technology

rules:
  SharpMove:
    description: A stock has moved sharply since the day began.
    each: StockTick
    when: abs(change) >= sharp
    once: {by: symbol, per: 1 day}
    emit: {symbol: event.symbol, price: event.price, moved: 'decimal(change, 4)', year_high: summary(past_year.price).max}
    because: "{event.symbol} has moved by {decimal(100 * change, 1)}% today."
