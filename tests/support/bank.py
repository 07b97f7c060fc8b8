"""A small rule file with one of each thing that an analyst can ask about."""

from itertools import count

from orchestrator.situations.files import find_file

RULES = """\
parameters:
  large: {value: 1000, label: Large deposit, description: The least that counts as large}  # agreed with audit
  needed: 3
  quiet: P20D
events:
  Deposit: {fields: {account: string, amount: number, place: optional point}}
  Transfer: {fields: {account: string, amount: number}}
windows:
  large_10d: {of: LargeDeposit, by: account, last: P10D}
  deposits_3d: {of: Deposit, by: account, last: P3D}
  activity: {of: [Deposit, Transfer], by: account, last: 1}
  tier: {of: TierChanged, by: account, last: 1}
  history: {of: Deposit, by: account, last: P365D, bucket: day, signals: [amount]}
  all_this_week: {of: Deposit, this: week}
rules:
  LargeDeposit:
    each: Deposit
    when: event.amount >= large
    emit: {account: event.account, amount: event.amount}
  Frequent:
    each: LargeDeposit
    when: count(large_10d) >= needed
    once: {by: account, per: P10D}
    because: "{count(large_10d)} large deposits in ten days"
    emit: {account: event.account}
  MovedOn:
    each: Transfer
    when: some d in deposits_3d satisfies d.amount > event.amount
    emit: {account: event.account}
  Dormant:
    each: [Deposit, Transfer]
    after: quiet
    when: activity[-1].id = event.id
    emit: {account: event.account}
  TierChanged:
    - each: Transfer
      when: count(tier) = 0
      emit: {account: event.account, level: '"new"'}
    - each: Transfer
      when: event.amount > 500
      emit: {account: event.account, level: '"high"'}
publish:
  Frequent: {topic: alerts}
"""


class Bank:
    def __init__(self, rig, rules=RULES, **other_files):
        self.rig, self.ids = rig, count(1)
        rig.deploy({"bank.rules.yaml": rules.encode(), **other_files})

    @property
    def file(self):
        return find_file("bank")

    def deposit(self, account, amount, **more):
        self.rig.log("Deposit", id=f"d{next(self.ids)}", account=account, amount=amount, **more)

    def transfer(self, account, amount):
        self.rig.log("Transfer", id=f"t{next(self.ids)}", account=account, amount=amount)
