# When the fraud desk is staffed. Deadlines count only these hours.
zone: Europe/Berlin
hours:
  mon-fri: 08:00-20:00
  sat: 09:00-14:00
holidays: DE
