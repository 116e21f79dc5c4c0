SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.corecast_events (
    "position" bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    full_id text,
    sequence bigint NOT NULL,
    "time" bigint NOT NULL,
    version bigint NOT NULL,
    data text NOT NULL
);
ALTER TABLE public.corecast_events ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.corecast_events_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.corecast_format (
    version bigint NOT NULL
);
CREATE TABLE public.corecast_messages (
    number bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    full_id text,
    lane text NOT NULL COLLATE pg_catalog."C",
    due bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    method text NOT NULL,
    data text NOT NULL
);
ALTER TABLE public.corecast_messages ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.corecast_messages_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.corecast_offsets (
    name text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL
);
CREATE TABLE public.corecast_snapshots (
    type text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    version bigint NOT NULL,
    data text NOT NULL
);
CREATE TABLE public.corecast_streams (
    type text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    full_id text,
    revision bigint NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE public.tally (
    "position" bigint
);
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (3, 'diary', 'trimmed', NULL, 3, 1580644802799, 3, '3');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (4, 'diary', 'trimmed', NULL, 4, 1580644802809, 3, '4');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (5, 'diary', 'trimmed', NULL, 5, 1580644802817, 3, '5');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (6, 'diary', 'trimmed', NULL, 6, 1580644802825, 3, '6');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (7, 'diary', 'values', NULL, 1, 1580644802950, 3, '{"json":[null,true,1.5,1e+21,"é\u0000\udc00\"\\",{"a":[]}],"missing":{"$":"undefined"},"numbers":[{"$":"number","value":"-0"},{"$":"number","value":"NaN"},{"$":"number","value":"Infinity"},{"$":"number","value":"-Infinity"}],"bigint":{"$":"bigint","value":"-1180591620717411303424"},"dates":[{"$":"Date","value":"2001-02-03T04:05:06.007Z"},{"$":"Date","value":null}],"buffer":{"$":"Buffer","value":"APv/"},"bytes":{"$":"Uint8Array","value":"AQI="},"map":{"$":"Map","value":[[{"key":{"$":"bigint","value":"1"}},{"$":"Set","value":["b","a"]}]]},"dollar":{"$":"Object","value":[["$","Date"],["value","no date"]]}}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (8, 'diary', '', NULL, 1, 1580644802963, 3, '{"id":""}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (9, 'diary', 'it''s "a/../b\"', NULL, 1, 1580644802988, 3, '{"id":"it''s \"a/../b\\\""}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (10, 'diary', '😀', NULL, 1, 1580644803012, 3, '{"id":"😀"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (11, 'diary', '#d06c13d806836ab3011b178376b23276469c411c1c199ec8fbfd3a4a5b2b95e3', '"a\u0000b"', 1, 1580644803032, 3, '{"id":"a\u0000b"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (12, 'diary', '#205022e3428b7c8276cf247b36e4e512db5651e5cb3472c253d9ee893a8ac750', '"\ud800"', 1, 1580644803049, 3, '{"id":"\ud800"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (13, 'diary', '#5e0d6d4f0276f4232aeec9a71298818747f0d62a9e03e36aea91bdaae6d48360', '"#1"', 1, 1580644803065, 3, '{"id":"#1"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (14, 'diary', 'yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy', NULL, 1, 1580644803080, 3, '{"id":"yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (15, 'diary', '#c3c5341496a657eba2957cea7a62e38afff86438d5b31fb1f78505331c081cfd', '"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"', 1, 1580644803095, 3, '{"id":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"}');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (16, 'diary', '/user/named', NULL, 1, 1580644803117, 3, '"spawned"');
INSERT INTO public.corecast_events OVERRIDING SYSTEM VALUE VALUES (17, 'diary', 'late', NULL, 1, 1580644803555, 3, '"unread"');
INSERT INTO public.corecast_format VALUES (1);
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (1, 'diary', 'sleeper', NULL, 'reminder once', 1580644863572, 0, 'ring', '{"args":["once",{"json":[null,true,1.5,1e+21,"é\u0000\udc00\"\\",{"a":[]}],"missing":{"$":"undefined"},"numbers":[{"$":"number","value":"-0"},{"$":"number","value":"NaN"},{"$":"number","value":"Infinity"},{"$":"number","value":"-Infinity"}],"bigint":{"$":"bigint","value":"-1180591620717411303424"},"dates":[{"$":"Date","value":"2001-02-03T04:05:06.007Z"},{"$":"Date","value":null}],"buffer":{"$":"Buffer","value":"APv/"},"bytes":{"$":"Uint8Array","value":"AQI="},"map":{"$":"Map","value":[[{"key":{"$":"bigint","value":"1"}},{"$":"Set","value":["b","a"]}]]},"dollar":{"$":"Object","value":[["$","Date"],["value","no date"]]}}]}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (2, 'diary', 'sleeper', NULL, 'reminder delay', 1580731203573, 0, 'ring', '{"args":["delay"],"every":86400000}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (3, 'diary', 'sleeper', NULL, 'reminder rate', 1597924803573, 0, 'ring', '{"args":["rate"],"every":17280000000,"from":1580644803573}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (4, 'diary', 'sleeper', NULL, 'reminder 7', 29963044803574, 0, 'ring', '{"args":["never"]}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (5, 'diary', 'sleeper', NULL, '#dd2b4170549835e2be106f365d281043cf42076bb7f060c15d036926639943a7', 29963044803574, 0, 'ring', '{"args":["never"]}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (7, 'profile', '#27f534efc48f0824f7ebd196bc4ebe961687842b95615207d0b556d693feaadf', '"to\u0000"', 'from ["diary","sender"]', NULL, 0, 'take', '{"args":["second"]}');
INSERT INTO public.corecast_messages OVERRIDING SYSTEM VALUE VALUES (6, 'profile', '#27f534efc48f0824f7ebd196bc4ebe961687842b95615207d0b556d693feaadf', '"to\u0000"', 'from ["diary","sender"]', 1580644803935, 1, 'take', '{"args":[{"json":[null,true,1.5,1e+21,"é\u0000\udc00\"\\",{"a":[]}],"missing":{"$":"undefined"},"numbers":[{"$":"number","value":"-0"},{"$":"number","value":"NaN"},{"$":"number","value":"Infinity"},{"$":"number","value":"-Infinity"}],"bigint":{"$":"bigint","value":"-1180591620717411303424"},"dates":[{"$":"Date","value":"2001-02-03T04:05:06.007Z"},{"$":"Date","value":null}],"buffer":{"$":"Buffer","value":"APv/"},"bytes":{"$":"Uint8Array","value":"AQI="},"map":{"$":"Map","value":[[{"key":{"$":"bigint","value":"1"}},{"$":"Set","value":["b","a"]}]]},"dollar":{"$":"Object","value":[["$","Date"],["value","no date"]]}}]}');
INSERT INTO public.corecast_offsets VALUES ('tally', 'diary', 16);
INSERT INTO public.corecast_snapshots VALUES ('diary', 'trimmed', 4, 3, '[1,2,3,4]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '', 0, 1, '[""]');
INSERT INTO public.corecast_snapshots VALUES ('profile', 'it''s "a/../b\"', 0, 1, '["it''s \"a/../b\\\""]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '😀', 0, 1, '["😀"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '#d06c13d806836ab3011b178376b23276469c411c1c199ec8fbfd3a4a5b2b95e3', 0, 1, '["a\u0000b"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '#205022e3428b7c8276cf247b36e4e512db5651e5cb3472c253d9ee893a8ac750', 0, 1, '["\ud800"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '#5e0d6d4f0276f4232aeec9a71298818747f0d62a9e03e36aea91bdaae6d48360', 0, 1, '["#1"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', 'yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy', 0, 1, '["yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', '#c3c5341496a657eba2957cea7a62e38afff86438d5b31fb1f78505331c081cfd', 0, 1, '["xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"]');
INSERT INTO public.corecast_snapshots VALUES ('profile', 'values', 0, 1, '["replaced",{"json":[null,true,1.5,1e+21,"é\u0000\udc00\"\\",{"a":[]}],"missing":{"$":"undefined"},"numbers":[{"$":"number","value":"-0"},{"$":"number","value":"NaN"},{"$":"number","value":"Infinity"},{"$":"number","value":"-Infinity"}],"bigint":{"$":"bigint","value":"-1180591620717411303424"},"dates":[{"$":"Date","value":"2001-02-03T04:05:06.007Z"},{"$":"Date","value":null}],"buffer":{"$":"Buffer","value":"APv/"},"bytes":{"$":"Uint8Array","value":"AQI="},"map":{"$":"Map","value":[[{"key":{"$":"bigint","value":"1"}},{"$":"Set","value":["b","a"]}]]},"dollar":{"$":"Object","value":[["$","Date"],["value","no date"]]}}]');
INSERT INTO public.corecast_streams VALUES ('diary', 'trimmed', NULL, 6, 6);
INSERT INTO public.corecast_streams VALUES ('diary', 'values', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('diary', '', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '', NULL, 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', 'it''s "a/../b\"', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', 'it''s "a/../b\"', NULL, 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '😀', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '😀', NULL, 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '#d06c13d806836ab3011b178376b23276469c411c1c199ec8fbfd3a4a5b2b95e3', '"a\u0000b"', 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '#d06c13d806836ab3011b178376b23276469c411c1c199ec8fbfd3a4a5b2b95e3', '"a\u0000b"', 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '#205022e3428b7c8276cf247b36e4e512db5651e5cb3472c253d9ee893a8ac750', '"\ud800"', 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '#205022e3428b7c8276cf247b36e4e512db5651e5cb3472c253d9ee893a8ac750', '"\ud800"', 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '#5e0d6d4f0276f4232aeec9a71298818747f0d62a9e03e36aea91bdaae6d48360', '"#1"', 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '#5e0d6d4f0276f4232aeec9a71298818747f0d62a9e03e36aea91bdaae6d48360', '"#1"', 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', 'yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', 'yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyyy', NULL, 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '#c3c5341496a657eba2957cea7a62e38afff86438d5b31fb1f78505331c081cfd', '"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"', 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', '#c3c5341496a657eba2957cea7a62e38afff86438d5b31fb1f78505331c081cfd', '"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"', 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', '/user/named', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('profile', 'values', NULL, 2, 0);
INSERT INTO public.corecast_streams VALUES ('diary', 'late', NULL, 1, 1);
INSERT INTO public.corecast_streams VALUES ('diary', 'sleeper', NULL, 1, 0);
INSERT INTO public.corecast_streams VALUES ('diary', 'sender', NULL, 1, 0);
INSERT INTO public.tally VALUES (3);
INSERT INTO public.tally VALUES (4);
INSERT INTO public.tally VALUES (5);
INSERT INTO public.tally VALUES (6);
INSERT INTO public.tally VALUES (7);
INSERT INTO public.tally VALUES (8);
INSERT INTO public.tally VALUES (9);
INSERT INTO public.tally VALUES (10);
INSERT INTO public.tally VALUES (11);
INSERT INTO public.tally VALUES (12);
INSERT INTO public.tally VALUES (13);
INSERT INTO public.tally VALUES (14);
INSERT INTO public.tally VALUES (15);
INSERT INTO public.tally VALUES (16);
SELECT pg_catalog.setval('public.corecast_events_position_seq', 17, true);
SELECT pg_catalog.setval('public.corecast_messages_number_seq', 7, true);
ALTER TABLE ONLY public.corecast_events
    ADD CONSTRAINT corecast_events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.corecast_events
    ADD CONSTRAINT corecast_events_type_id_sequence_key UNIQUE (type, id, sequence);
ALTER TABLE ONLY public.corecast_messages
    ADD CONSTRAINT corecast_messages_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.corecast_offsets
    ADD CONSTRAINT corecast_offsets_pkey PRIMARY KEY (name, type);
ALTER TABLE ONLY public.corecast_snapshots
    ADD CONSTRAINT corecast_snapshots_pkey PRIMARY KEY (type, id);
ALTER TABLE ONLY public.corecast_streams
    ADD CONSTRAINT corecast_streams_pkey PRIMARY KEY (type, id);
CREATE INDEX corecast_messages_by_due ON public.corecast_messages USING btree (due, number) WHERE (due IS NOT NULL);
CREATE INDEX corecast_messages_by_lane ON public.corecast_messages USING btree (type, id, lane, number);
