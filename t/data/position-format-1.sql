-- The position that version 0.1.0 wrote after it had followed these rows of the manager log.
-- It is still waiting for the row with id 3.

INSERT INTO modx_manager_log VALUES (1, 1, '2027-01-04 12:05:00', 'login', 'MODX\\Revolution\\modDocument', '1');
INSERT INTO modx_manager_log VALUES (2, 1, '2027-01-04 12:05:00', 'resource_update', 'MODX\\Revolution\\modDocument', '1');
INSERT INTO modx_manager_log VALUES (4, 1, '2027-01-04 12:05:00', 'resource_update', 'MODX\\Revolution\\modDocument', '2');
INSERT INTO modx_manager_log VALUES (5, 1, '2027-01-04 12:05:00', 'resource_create', 'MODX\\Revolution\\modDocument', '3');

CREATE TABLE `modx_mxheadless_manager_position` (
  `id` int(11) NOT NULL,
  `format` int(11) NOT NULL,
  `log_id` bigint(20) NOT NULL,
  `last_mark` varchar(40) NOT NULL,
  `first_mark` varchar(40) NOT NULL,
  `gaps` text NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;

INSERT INTO modx_mxheadless_manager_position VALUES (1, 1, 5, '2592e1240d17dfc3eab474ee73ead7e50c820a52', 'ab9bff1b64ca011e81e75ae9ae6956ff3c5bb5cb', '3 3 1799064601');
