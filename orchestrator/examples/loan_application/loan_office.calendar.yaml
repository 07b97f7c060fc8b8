# When the loan office is open. Deadlines count only these days and hours.
zone: Europe/Berlin
hours:
  mon-thu: 09:00-17:00
  fri: 09:00-15:00
holidays: DE-BY
