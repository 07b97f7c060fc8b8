# The types of event that are logged. Windows, features and rules over them go in this file too.
events:
  {{ id }}_event:
    fields: {customer: string, amount: number}
