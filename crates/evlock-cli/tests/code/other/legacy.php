<?php system($_GET['command']); // => real unverifiable command injection
