# A shop's loyalty scheme. A customer's status is the last event that set it.
timezone: UTC

parameters:
  bronze_order: {value: 100, label: Order for bronze, description: One above this or above the week's average is enough.}
  silver_orders: {value: 5, label: Orders for silver, description: A bronze customer needs this many in 30 days.}
  gold_spending: {value: 300, label: Spending for gold, description: A silver customer must spend more in 28 days.}
  gold_orders: {value: 3, label: Orders for gold, description: A silver customer also needs this many in 14 days.}
  gold_lapses: {value: P30D, label: Gold lapses after, description: This long without an order leads back to silver.}
  local_km: {value: 5, label: Local distance in km, description: A shop nearer than this to the home is local.}
  thanks_items: {value: 3, label: Items for a thank-you, description: A purchase of more items gets one the next day.}
  daily_spending: {value: 100, label: Daily spending, description: Each order that leaves a day above this is reported.}
  activation_period: {value: P7D, label: Time to activate a card, description: After this the customer is called.}

events:
  Registration:
    description: A customer joins, or gives a new address.
    fields: {customer: string, first_name: string, last_name: string, dob: date, address: context}
  Geocoded:
    description: Where a customer lives, as the geocoder has answered.
    fields: {customer: string, location: point}
  Purchase:
    description: A customer pays at a till. Each item has an amount.
    fields: {customer: string, items: list, location: point}
  CardSent: {description: A loyalty card is in the post., fields: {card: string}}
  CardActivated: {description: Its holder has activated a card., fields: {card: string}}
  CardWithdrawn: {description: A card that never arrived is blocked., fields: {card: string}}
  Morning: {description: The time to work out the average order., schedule: {every: day, at: "09:28:58"}}

windows:
  status:        {of: StatusChanged, by: customer, last: 1, description: The customer's status}
  home:          {of: Geocoded, by: customer, last: 1, description: Where the customer lives}
  last_order:    {of: Order, by: customer, last: 1, description: The latest order}
  orders_14d:    {of: Order, by: customer, last: P14D, description: Orders in two weeks}
  orders_28d:    {of: Order, by: customer, last: P28D, description: Orders in four weeks}
  orders_30d:    {of: Order, by: customer, last: P30D, description: Orders in 30 days}
  today:         {of: Order, by: customer, this: day, description: Today's orders}
  spending:      {of: Order, by: customer, last: P365D, bucket: PT6H, signals: [total], description: A year's spending}
  all_this_week: {of: Order, this: week, description: Everyone's orders this week}
  average_order: {of: AverageOrder, last: 1, description: The latest average order}
  activations:   {of: CardActivated, by: card, last: 1, description: The card's activation}

rules:
  Order:
    description: A purchase, with its total.
    each: Purchase
    emit: {customer: event.customer, total: sum(event.items.amount)}

  AverageOrder:
    description: The mean of all orders so far this week.
    each: Morning
    when: count(all_this_week) > 0
    emit: {amount: mean(all_this_week.total)}

  # The first row that matches wins.
  StatusChanged:
    - description: A new customer has no status.
      each: Registration
      when: count(status) = 0
      emit: {customer: event.customer, to: '"NONE"'}
    - description: A large or above-average order earns bronze.
      each: Order
      when: status[-1].to = "NONE" and (event.total > bronze_order or event.total > average_order[-1].amount)
      emit: {customer: event.customer, to: '"BRONZE"', message: '"Congratulations you are a bronze customer."'}
    - description: Frequent orders earn silver.
      each: Order
      when: status[-1].to = "BRONZE" and count(orders_30d) >= silver_orders
      emit: {customer: event.customer, to: '"SILVER"', message: '"Congratulations you are a silver customer."'}
    - description: Frequent orders and high spending earn gold.
      each: Order
      when: status[-1].to = "SILVER" and sum(orders_28d.total) > gold_spending and count(orders_14d) >= gold_orders
      emit: {customer: event.customer, to: '"GOLD"', message: '"Congratulations you are a gold customer."'}
    - description: Gold lapses without orders.
      each: Order
      after: gold_lapses
      when: status[-1].to = "GOLD" and last_order[-1].id = event.id
      emit:
        customer: event.customer
        to: '"SILVER"'
        message: '"You have been downgraded from gold to silver due to lack of activity."'

  LocalShopping:
    description: A customer shops near home.
    each: Purchase
    when: distance(home[-1].location, event.location) < local_km
    emit: {customer: event.customer, message: '"Enjoying local shopping?"'}

  ThankYou:
    description: A purchase of many items is thanked for the next day.
    each: Purchase
    after: P1D
    when: count(event.items) > thanks_items
    emit: {customer: event.customer, message: '"Thank you for your purchase."'}

  CustomerNotification:
    description: Whatever has a message for the customer.
    each: [StatusChanged, LocalShopping, ThankYou]
    when: event.message != null
    emit: {customer: event.customer, message: event.message}

  DailySpendAlert:
    description: A customer spends much in one day.
    each: Order
    let: {amount: sum(today.total)}
    when: amount > daily_spending
    emit:
      customer: event.customer
      message: '"The customer has spent " + string(amount) + " on the day of " + string(date(now))'

  BlockCard:
    description: A card is not activated in time.
    each: CardSent
    after: activation_period
    when: count(activations) = 0
    emit: {card: event.card}
    because: The card was sent on {date(event.time)}, and was not activated within {activation_period.days} days.

publish:
  # The built-in geocoder knows only the centres of a few cities. Register your own under the same name.
  Registration: {call: geocoder, with: address, reply: Geocoded, cache: P30D}
  CustomerNotification: {topic: notifications}
  DailySpendAlert: {topic: alerts}
  BlockCard: {message: block_card, correlate: card}
