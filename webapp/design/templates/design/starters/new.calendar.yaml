zone: Europe/Berlin
hours:
  mon-fri: 09:00-17:00
holidays: DE
