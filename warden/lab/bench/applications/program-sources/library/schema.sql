CREATE TABLE books (id serial PRIMARY KEY, title text NOT NULL, author text NOT NULL, added date NOT NULL);
CREATE TABLE loans (id serial PRIMARY KEY, book integer NOT NULL, branch text NOT NULL, due date NOT NULL);
INSERT INTO books (title, author, added)
  SELECT 'Volume ' || n, 'Author ' || n % 7, date '2024-01-01' + n FROM generate_series(1, 60) n;
-- The pause stands for the time that a full catalogue would take.
CREATE VIEW shelf AS SELECT books.* FROM books, pg_sleep(0.03);
