"""What SQL would do, in each dialect. The code in these tables is only ever read."""

import pytest

from cmdguard._analysis.languages.sql.tokens import dialect_tokens, ordinary_tokens
from cmdguard._analysis.scanners import SQL
from tests.analysis.languages.scans import check_damaged, check_row, mutations, rows_of, steps, table

POSTGRES = table(r"""
drop schema if exists a cascade; DROP DATABASE "B" ==> sql.drop-schema a | sql.drop-database B
DROP TABLE a.b, c; DROP INDEX d; DROP OWNED BY e ==> sql.drop-table a.b | sql.drop-table c | sql.drop-schema e
CREATE TEMP TABLE a (x int); DELETE FROM a; DROP TABLE a ==>
CREATE TABLE IF NOT EXISTS a (x int); DROP TABLE a ==> sql.drop-table a
TRUNCATE TABLE ONLY a RESTART IDENTITY; SELECT truncate(1, 2) ==> sql.truncate a
SELECT 1 WHERE a; DELETE FROM a -- WHERE b ==> sql.delete-all a
DELETE FROM a WHERE x OR (1=1); DELETE FROM b WHERE id = id ==> sql.delete-all a | sql.delete-all b
DELETE FROM a WHERE 1=1 AND x; DELETE FROM b WHERE 1=0; DELETE FROM c WHERE $1 = $1 + 1 ==>
UPDATE a SET x = (SELECT 1 FROM b WHERE y); UPDATE b SET x = 1 WHERE y ==> sql.update-all a
UPDATE a SET x = § WHERE true RETURNING x; DELETE FROM §; DELETE FROM b §
  ==> sql.update-all a | sql.delete-all §
WITH d AS (DELETE FROM a RETURNING *) UPDATE b SET x = 1 ==> sql.delete-all a | sql.update-all b
EXPLAIN (ANALYZE) DELETE FROM a; EXPLAIN DELETE FROM b ==> sql.delete-all a
DO $$ BEGIN IF x THEN DROP TABLE a; END IF; END $$ ==> sql.drop-table a
DO $$ BEGIN EXECUTE 'DROP TABLE ' || quote_ident(t) || ' CASCADE'; END $$ ==> sql.drop-table …
SELECT format('TRUNCATE %I', t) FROM pg_tables \gexec ==> sql.truncate …
CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM a $$ LANGUAGE sql; SELECT 'DROP TABLE a' ==>
GRANT DELETE, TRUNCATE ON a TO b; SELECT 1 FROM a FOR UPDATE; REVOKE UPDATE ON a FROM b ==>
INSERT INTO a VALUES (1) ON CONFLICT (x) DO UPDATE SET x = 1 ==>
MERGE INTO a USING b ON c WHEN MATCHED THEN UPDATE SET x = 1 WHEN MATCHED THEN DELETE ==>
ALTER TABLE a ADD FOREIGN KEY (x) REFERENCES b (x) ON UPDATE SET NULL ON DELETE CASCADE ==>
ALTER TABLE a DROP CONSTRAINT b, ALTER c DROP NOT NULL, DROP COLUMN IF EXISTS d ==> sql.drop-column a.d
\echo don't¶DROP TABLE a;¶\i b.sql¶\! ls ==> sql.drop-table a | postgres: <b.sql | shell: ls
SELECT '¶\i a.sql¶'; -- \i b.sql ==>
COPY a FROM stdin;¶it's¶\.¶DROP TABLE a; SELECT 'open ==> sql.drop-table a
""")


MYSQL = table(r"""
/*!40000 DROP DATABASE `a` */; # DROP TABLE b ==> sql.drop-database a
DROP TEMPORARY TABLE a; DELETE FROM b LIMIT 1; SELECT "it\"s; DROP TABLE c" ==>
UPDATE a JOIN b ON a.x = b.x SET y = 1; INSERT INTO a SET x = 1 ON DUPLICATE KEY UPDATE x = 2 ==>
DELIMITER $$¶CREATE PROCEDURE p() BEGIN DELETE FROM a; TRUNCATE b; END$$¶DROP TABLE c$$ ==> sql.drop-table c
ALTER TABLE a DROP PARTITION p ==> sql.drop-partition a
source a.sql;¶SELECT¶source FROM t;¶system ls ==> mysql: <a.sql | shell: ls
""")


SQLITE = table(r"""
.mode csv¶DROP TABLE [a];¶.read b.sql¶.shell ls ==> sql.drop-table a | sqlite: <b.sql | shell: ls
CREATE TRIGGER t AFTER DELETE ON a BEGIN SELECT 1; DELETE FROM b; END; DELETE FROM c ==> sql.delete-all c
""")


TSQL = table(r"""
DELETE a SELECT 1 FROM b WHERE c¶GO¶IF x DROP TABLE IF EXISTS d ==> sql.delete-all a | sql.drop-table d
DROP TABLE #a; DELETE TOP (1) FROM b; UPDATE c SET x = 1 WHERE y ==>
CREATE PROC p AS SELECT 1; DELETE FROM a¶GO¶EXEC('TRUNCATE TABLE b') ==> sql.truncate b
""")


CLICKHOUSE = table(r"""
ALTER TABLE a DELETE WHERE 1; ALTER TABLE b DELETE WHERE x = 1 ==> sql.delete-all a
ALTER TABLE a MODIFY TTL d + INTERVAL 1 DAY DELETE ==>
""")

TABLES = {"postgres": POSTGRES, "mysql": MYSQL, "sqlite": SQLITE, "tsql": TSQL, "clickhouse": CLICKHOUSE}


@pytest.mark.parametrize(("language", "code", "expected"), rows_of(TABLES))
def test_steps(language, code, expected):
    check_row(language, code, expected)


@pytest.mark.parametrize("language", ["sql", "postgres", "mysql", "sqlite", "duckdb", "clickhouse", "tsql"])
def test_ordinary_sql_is_split_as_sqlglot_splits_it(language):
    samples = [code for code, _ in POSTGRES + MYSQL + SQLITE + TSQL + CLICKHOUSE]
    pairs = [(ordinary_tokens(language, code, 0), code) for code in mutations(samples, 300, seed=2)]
    pairs = [(ours, dialect_tokens(language, code, 0)) for ours, code in pairs if ours is not None]
    assert len(pairs) > 80
    for ours, theirs in pairs:
        assert [(w.key, w.start, w.end) for w in ours] == [(w.key, w.start, w.end) for w in theirs]


@pytest.mark.parametrize(
    ("language", "row"),
    [
        (
            "postgres",
            r"""INSERT INTO "a" (x, y) VALUES (-1, '{"k": "\"; drop"}'::jsonb), (now(), E'it\'s');""",
        ),
        (
            "postgres",
            "  insert into a\n  values (ARRAY[1], 'delete')\n  on conflict (x) do update set y = 1;",
        ),
        ("postgres", "UPDATE a SET x = 'it''s', y = 2 WHERE id = 7;"),
        ("mysql", r"INSERT IGNORE INTO `a` VALUES (1,'it\'s; drop table b'),(2,NULL);"),
        ("sqlite", r"INSERT OR REPLACE INTO a VALUES(1,'C:\',X'00');"),
        ("tsql", "INSERT [dbo].[a] ([x]) VALUES (CAST(N'drop' AS nvarchar(4)))"),
    ],
)
def test_a_seed_file_is_judged_by_what_is_not_a_row(language, row):
    seed = (row + "\n") * (700_000 // len(row.replace(" ", "")))
    assert steps(language, seed) == ""
    assert steps(language, f"{seed}{row} DELETE FROM b;\n{row}") == "sql.delete-all b"


@pytest.mark.parametrize("language", SQL)
def test_no_text_raises(language):
    check_damaged(language, TABLES.get(language, POSTGRES))
