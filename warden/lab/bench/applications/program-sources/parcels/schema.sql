CREATE TABLE parcels (id integer PRIMARY KEY, town text NOT NULL, grams integer NOT NULL);
CREATE TABLE lookups (parcel integer NOT NULL, depot text NOT NULL, at timestamptz NOT NULL DEFAULT now());
INSERT INTO parcels VALUES (1042, 'Ghent', 1800), (1043, 'Lille', 250);
