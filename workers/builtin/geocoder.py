"""The provider `geocoder`: a small table of city centres, to try rules with. It knows no streets."""

from bpmn.feel import Variables

CENTRES = {
    "amsterdam": (52.37, 4.90),
    "athens": (37.98, 23.73),
    "bergen": (60.39, 5.32),
    "berlin": (52.52, 13.40),
    "brussels": (50.85, 4.35),
    "copenhagen": (55.68, 12.57),
    "dublin": (53.35, -6.26),
    "edinburgh": (55.95, -3.19),
    "helsinki": (60.17, 24.94),
    "lisbon": (38.72, -9.14),
    "london": (51.51, -0.13),
    "madrid": (40.42, -3.70),
    "manchester": (53.48, -2.24),
    "new york": (40.71, -74.01),
    "oslo": (59.91, 10.75),
    "paris": (48.86, 2.35),
    "prague": (50.08, 14.44),
    "rome": (41.90, 12.50),
    "san francisco": (37.77, -122.42),
    "singapore": (1.29, 103.85),
    "stockholm": (59.33, 18.07),
    "sydney": (-33.87, 151.21),
    "tokyo": (35.68, 139.69),
    "toronto": (43.65, -79.38),
    "vienna": (48.21, 16.37),
    "warsaw": (52.23, 21.01),
    "zurich": (47.38, 8.54),
}


def geocode(fields: Variables) -> Variables | None:
    """From `address.city`, or `city`. Of any other place it has no answer."""
    address = fields.get("address")
    city = (address if isinstance(address, dict) else fields).get("city")
    centre = CENTRES.get(city.strip().casefold()) if isinstance(city, str) else None
    return {"location": {"lat": centre[0], "lon": centre[1]}} if centre else None
