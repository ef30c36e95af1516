<!-- For WinSW 2, saved beside this file as boltwatch-service.exe. See docs/how-to/deploy.md. -->
<service>
  <id>boltwatch</id>
  <name>Boltwatch</name>
  <description>Tells when a bolted joint is working loose.</description>
  <executable>%BASE%\venv\Scripts\python.exe</executable>
  <arguments>-m boltwatch.service serve --config "%ProgramData%\Boltwatch\boltwatch.toml"</arguments>
  <serviceaccount>
    <domain>NT AUTHORITY</domain>
    <user>LocalService</user>
  </serviceaccount>
  <startmode>Automatic</startmode>
  <onfailure action="restart" delay="10 sec"/>

  <!-- The service gets Ctrl+C first, and time to ramp the shakers down. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>120 sec</stoptimeout>

  <logpath>%ProgramData%\Boltwatch\logs</logpath>
  <log mode="roll-by-size">
    <sizeThreshold>10240</sizeThreshold>
    <keepFiles>8</keepFiles>
  </log>
</service>
